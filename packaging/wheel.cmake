# What a wheel has: the `sandglass` package, and in it the program with its parts beside it.
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
install(DIRECTORY python/sandglass DESTINATION . ${in_wheel} PATTERN __pycache__ EXCLUDE)
install(TARGETS sandglass sandglass_worker DESTINATION sandglass/_native ${in_wheel})
sandglass_install_guest(sandglass/_native/guest ${in_wheel})
install(DIRECTORY baselines examples DESTINATION ${SKBUILD_DATA_DIR}/share/sandglass ${in_wheel}
        PATTERN __pycache__ EXCLUDE)
# The licences of what is compiled in or bundled, where Debian's packages have given those libraries.
foreach(package IN ITEMS libboost1.74-dev libfmt-dev nlohmann-json3-dev libcli11-dev libtomlplusplus-dev libyaml-cpp-dev
                         liblua5.1-0-dev lua-cjson-dev libssl-dev libicu-dev libseccomp-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright licence)
  install(FILES ${licence} DESTINATION sandglass/_native/licences RENAME ${package} OPTIONAL ${in_wheel})
endforeach()
install(FILES /usr/share/common-licenses/Apache-2.0 /usr/share/common-licenses/LGPL-2.1
        DESTINATION sandglass/_native/licences OPTIONAL ${in_wheel})
install(FILES scenarios/scenario.schema.json DESTINATION ${SKBUILD_DATA_DIR}/share/sandglass ${in_wheel})
