ramie_test(simulate)
