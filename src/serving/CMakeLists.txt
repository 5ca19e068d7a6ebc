thermite_library(serving
  SOURCES answers.cpp calls.cpp completion.cpp engine.cpp pattern.cpp picker.cpp reply_reader.cpp request.cpp server.cpp
          templates.cpp
  USES http sandbox kernels
  LINKS ${PCRE2_LIBRARY})
# It walks the whole vocabulary for each token.
set_source_files_properties(picker.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_PRECOMPILE_HEADERS ON)
foreach(name patterns render schemas)
  thermite_embed(thermite_serving ${name}_py ${CMAKE_CURRENT_SOURCE_DIR}/templates/${name}.py)
endforeach()
