{
  global: strew_*;
  local: *;
};
