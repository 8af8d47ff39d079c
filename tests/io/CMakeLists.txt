ramie_test(io)
