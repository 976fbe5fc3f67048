hwperf_add_library(commands
  SOURCES
    accelerator_worker.cpp
    doctor/doctor.cpp
    doctor/machine_diagnostics.cpp
    doctor/multiplexing_diagnostics.cpp
    doctor/verify.cpp
    formatting.cpp
    list/list.cpp
    measurement.cpp
    report/output.cpp
    report/report.cpp
    result_output.cpp
    stat/output.cpp
    stat/stat.cpp
    stat/summary.cpp
    stat/target.cpp
  USES config security core_verify core_region nlohmann_json::nlohmann_json)
