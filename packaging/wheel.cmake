# What a wheel has: the `sandglass` package, and in it the program with its parts beside it.
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
install(DIRECTORY providers/guest/sandglass DESTINATION . ${in_wheel} PATTERN __pycache__ EXCLUDE)
install(TARGETS sandglass sandglass_worker DESTINATION sandglass/_native ${in_wheel})
sandglass_install_guest(sandglass/_native/guest ${in_wheel})
install(DIRECTORY baselines examples DESTINATION ${SKBUILD_DATA_DIR}/share/sandglass ${in_wheel}
        PATTERN __pycache__ EXCLUDE)
install(FILES scenarios/scenario.schema.json DESTINATION ${SKBUILD_DATA_DIR}/share/sandglass ${in_wheel})
