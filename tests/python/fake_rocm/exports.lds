{
  global: PyInit__*; fake_*; hipGetDevice;
  local: *;
};
