/* The C API, and namespace strew but for strew::detail, whose mangled name is 6detail. */
{
  global:
    strew_*;
    _ZN5strew[1-57-9]*;
    _ZN5strew6[!d]*;
    _ZNK5strew[1-57-9]*;
    _ZNK5strew6[!d]*;
    _ZT[ISV]N5strew[1-57-9]*;
  local: *;
};
