"""PCRE2, called as src/serving/pattern.cpp calls it."""

from ctypes import CDLL, byref, c_int, c_size_t, c_uint32, c_void_p

LIBRARY = CDLL("libpcre2-8.so.0")
LIBRARY.pcre2_compile_8.restype = LIBRARY.pcre2_match_data_create_8.restype = c_void_p
ANCHORED, PARTIAL_HARD, PARTIAL = 0x80000000, 0x20, -2
MATCH = c_void_p(LIBRARY.pcre2_match_data_create_8(1, None))


class Pattern:
    def __init__(self, text):
        error, source = c_int(), text.encode()
        self.code = c_void_p(LIBRARY.pcre2_compile_8(source, c_size_t(len(source)), c_uint32(ANCHORED), byref(error), byref(c_size_t()), None))
        self.error = None if self.code else error.value

    def __del__(self):
        LIBRARY.pcre2_code_free_8(self.code)

    def match(self, data, options):
        return LIBRARY.pcre2_match_8(self.code, data, c_size_t(len(data)), c_size_t(0), options, MATCH, None)

    def can_write(self, text):
        """Byte by byte, as a model must."""
        data = text.encode()
        starts = (self.match(data[:size], PARTIAL_HARD) for size in range(1, len(data)))
        return all(result >= 0 or result == PARTIAL for result in starts) and self.match(data, 0) >= 0
