# Writes the source file for thermite_embed. It names the input's hash, because ccache cannot see through .incbin.
file(SHA256 ${INPUT} hash)
file(SIZE ${INPUT} size)
file(WRITE ${OUTPUT} "#include <string_view>
asm(R\"(.pushsection .rodata
.ident \"${hash}\"
thermite_bytes_${SYMBOL}: .incbin \"${INPUT}\"
.popsection)\");
extern \"C\" __attribute__((visibility(\"hidden\"))) const char thermite_bytes_${SYMBOL}[];
namespace thermite::embedded {
std::string_view ${SYMBOL}() { return {thermite_bytes_${SYMBOL}, ${size}}; }
}
")
