// What each sanitizer asks a program for when it starts.

#include <cstdlib>

#ifndef REPORTS
#define REPORTS "."
#endif

extern "C" {
const char* __asan_default_options() { return "log_path=" REPORTS "/address"; }
const char* __ubsan_default_options() { return "print_stacktrace=1:log_path=" REPORTS "/undefined"; }
// A daemon that is slow to stop exits without joining its threads, on purpose.
const char* __tsan_default_options() { return "report_thread_leaks=0:log_path=" REPORTS "/thread"; }
// It reads the time zone, which glibc guards with a lock that ThreadSanitizer cannot see.
const char* __tsan_default_suppressions() { return "race:git_signature_now\n"; }
// The search for leaks traces the process, which a lane's sandbox forbids.
int __lsan_is_turned_off() { return std::getenv("THERMITE_MCP_URL") != nullptr ? 1 : 0; }
}
