find_package(GTest REQUIRED)
include(GoogleTest)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/emulated/CMakeLists.txt)
  add_subdirectory(emulated)
endif()
