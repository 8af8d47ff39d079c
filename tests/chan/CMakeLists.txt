ramie_test(chan)
