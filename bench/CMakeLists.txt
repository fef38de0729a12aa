add_executable(fleet_sweeps fleet_sweeps.cpp)
target_link_libraries(fleet_sweeps PRIVATE gpusonde_poller fmt::fmt gpusonde_allocator)

add_executable(bare_sweeps bare_sweeps.cpp)
target_link_libraries(bare_sweeps PRIVATE gpusonde_base ssh fmt::fmt)

add_executable(collector_costs collector_costs.cpp)
target_link_libraries(collector_costs PRIVATE gpusonde_probe gpusonde_simulator fmt::fmt)

add_executable(many_probes ${PROJECT_SOURCE_DIR}/examples/many/many.c)
target_link_libraries(many_probes PRIVATE gpusonde)
