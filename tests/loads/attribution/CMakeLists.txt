hwperf_add_load(churn churn.cpp)
hwperf_add_load(ping_pong ping_pong.cpp)
hwperf_add_load(traffic traffic.cpp)
