evenkeel_module(base/domain)
target_include_directories(evenkeel_domain SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
evenkeel_module(base/pattern USES domain LINKS PkgConfig::pcre2)
evenkeel_module(base/system USES domain LINKS Threads::Threads)
target_include_directories(evenkeel_system SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
evenkeel_module(base/table USES system LINKS ${CSV_LIBRARY})

evenkeel_module(learn/trained USES domain)
evenkeel_module(learn/reading USES domain)
evenkeel_module(learn/predict USES trained reading)
# The learner's matrix update is a hot loop.
target_compile_options(evenkeel_predict PRIVATE $<$<CONFIG:Release>:-O3>)

evenkeel_module(engine/scheduler USES predict)
evenkeel_module(engine/split USES domain)
evenkeel_module(engine/policies USES scheduler split)

evenkeel_module(record/codec USES trained)
target_include_directories(evenkeel_codec SYSTEM PUBLIC ${MSGPACK_INCLUDE_DIR} ${BOOST_INCLUDE_DIR})
evenkeel_module(record/store USES codec system LINKS SQLite::SQLite3)
evenkeel_module(record/tables USES table)
evenkeel_module(record/kernel USES system LINKS nlohmann_json::nlohmann_json)
evenkeel_module(record/portable USES system LINKS PkgConfig::zstd)

evenkeel_module(protocol/messages USES codec)
evenkeel_module(protocol/socket USES messages system)
evenkeel_module(protocol/cluster USES socket LINKS PkgConfig::tomlplusplus)

evenkeel_module(worker/discovery USES system LINKS PkgConfig::hwloc PkgConfig::tomlplusplus ${CMAKE_DL_LIBS})
evenkeel_module(worker/telemetry USES discovery LINKS Threads::Threads)
evenkeel_module(worker/keeper USES cluster portable discovery kernel)
evenkeel_module(worker/agent USES cluster telemetry)

evenkeel_module(analysis/metrics USES domain)
evenkeel_module(analysis/simulate USES scheduler metrics table)
evenkeel_embed(simulate analysis/simulate/example.h kExampleJobs ${PROJECT_SOURCE_DIR}/examples/lab/jobs.csv)
evenkeel_embed(simulate analysis/simulate/example.h kExampleDevices ${PROJECT_SOURCE_DIR}/examples/lab/devices.toml)
evenkeel_module(analysis/report USES metrics table LINKS nlohmann_json::nlohmann_json)
set(page ${CMAKE_CURRENT_SOURCE_DIR}/analysis/report/page)
evenkeel_embed(report analysis/report/page.h kPageMarkup ${page}/page.html)
evenkeel_embed(report analysis/report/page.h kPageStyle ${page}/page.css)
evenkeel_embed(report analysis/report/page.h kPageCharts ${page}/charts.js)
evenkeel_embed(report analysis/report/page.h kPageTimeline ${page}/timeline.js)
evenkeel_embed(report analysis/report/page.h kPageScript ${page}/page.js)
evenkeel_embed(report analysis/report/page.h kDashboardMarkup ${page}/dashboard.html)
evenkeel_embed(report analysis/report/page.h kDashboardScript ${page}/dashboard.js)

evenkeel_module(client/grammar USES table pattern)
evenkeel_module(client/inspect USES system reading
                LINKS PkgConfig::yaml PkgConfig::inih PkgConfig::tomlplusplus nlohmann_json::nlohmann_json)
evenkeel_module(client/session USES grammar inspect cluster store tables kernel portable discovery policies report)

evenkeel_module(server USES policies store cluster tables inspect)
evenkeel_module(cli USES session server agent keeper simulate)

add_executable(evenkeel main.cpp)
target_link_libraries(evenkeel PRIVATE evenkeel_cli)
target_compile_options(evenkeel PRIVATE ${EVENKEEL_WARNINGS})
target_compile_definitions(evenkeel_cli PRIVATE EVENKEEL_VERSION="${PROJECT_VERSION}")
install(TARGETS evenkeel)

add_custom_target(product DEPENDS evenkeel)
add_subdirectory(extras)
