thermite_library(http
  SOURCES blocking_server.cpp client.cpp codec.cpp fetch.cpp message.cpp openai.cpp
          quota.cpp server.cpp url.cpp
  USES base
  LINKS Boost::headers CURL::libcurl OpenSSL::SSL Threads::Threads nlohmann_json::nlohmann_json)
# Boost 1.74 does not recognise coroutines under clang.
target_compile_definitions(thermite_http PRIVATE BOOST_ASIO_HAS_CO_AWAIT BOOST_ASIO_HAS_STD_COROUTINE)
if(Boost_VERSION VERSION_LESS 1.81)
  target_compile_definitions(thermite_http PRIVATE BOOST_BEAST_USE_STD_STRING_VIEW)
endif()
