ramie_test(sync)
