cmake_minimum_required(VERSION 3.25)
project(pool_example LANGUAGES CXX)

# With -DSANDGLASS_GIT=URL, sandglass is built from that repository. Otherwise it must be installed.
if(SANDGLASS_GIT)
  include(FetchContent)
  FetchContent_Declare(sandglass GIT_REPOSITORY ${SANDGLASS_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(sandglass)
else()
  find_package(sandglass REQUIRED)
endif()
find_package(Boost REQUIRED COMPONENTS unit_test_framework)
find_package(rapidcheck REQUIRED)

add_executable(pool_test pool_test.cpp)
target_link_libraries(pool_test PRIVATE sandglass::sandglass Boost::unit_test_framework rapidcheck)
