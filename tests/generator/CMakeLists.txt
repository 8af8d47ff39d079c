ramie_test(generator)
