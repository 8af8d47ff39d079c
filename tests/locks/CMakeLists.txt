if(RAMIE_INTERPOSE_LOCKS)
  ramie_test(locks)
endif()
