# thermite_embed_dashboard(TARGET)
# Bundles web/ and links the files into a target, each under its name with underscores for dots.
find_program(NODE_PROGRAM node REQUIRED)
find_program(NPM_PROGRAM npm REQUIRED)

function(thermite_embed_dashboard target)
  set(web ${PROJECT_SOURCE_DIR}/web)
  set(out ${PROJECT_BINARY_DIR}/web)
  set(installed ${web}/node_modules/installed-lock.json)
  add_custom_command(
    OUTPUT ${installed}
    COMMAND ${NPM_PROGRAM} ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel error
    COMMAND ${CMAKE_COMMAND} -E copy package-lock.json ${installed}
    DEPENDS ${web}/package-lock.json
    WORKING_DIRECTORY ${web}
    COMMENT "Installing the dashboard's packages"
    VERBATIM)

  set(names index.html icon.svg app.js app.js.gz app.css app.css.gz)
  list(TRANSFORM names PREPEND ${out}/ OUTPUT_VARIABLE files)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${web}/src/*)
  add_custom_command(
    OUTPUT ${files}
    COMMAND ${NODE_PROGRAM} build.js ${out}
    DEPENDS ${installed} ${web}/build.js ${web}/tsconfig.json ${sources}
    WORKING_DIRECTORY ${web}
    COMMENT "Bundling the dashboard"
    VERBATIM)
  foreach(name ${names})
    string(MAKE_C_IDENTIFIER ${name} symbol)
    thermite_embed(${target} ${symbol} ${out}/${name})
  endforeach()
endfunction()
