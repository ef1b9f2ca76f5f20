{
  global: PyInit__*;
  local: *;
};
