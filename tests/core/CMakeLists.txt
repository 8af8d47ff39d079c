ramie_test(core)
