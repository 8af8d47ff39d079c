ramie_bench(beast_async_server SOURCES beast_async_server.cpp LIBRARIES Boost::headers Threads::Threads)
target_compile_features(beast_async_server PRIVATE cxx_std_20)
