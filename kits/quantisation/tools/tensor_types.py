"""The quantised types of GGUF that the kit can choose among."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Type:
    number: int
    name: str
    block_weights: int
    block_bytes: int
    error: float  # Relative RMS, from ggml's quantiser on Gaussian weights of equal importance.

    def bytes_for(self, weights: int) -> int:
        return weights // self.block_weights * self.block_bytes


TYPES = {
    each.name: each
    for each in (
        Type(19, "iq1_s", 256, 50, 0.487),
        Type(29, "iq1_m", 256, 56, 0.453),
        Type(16, "iq2_xxs", 256, 66, 0.344),
        Type(17, "iq2_xs", 256, 74, 0.300),
        Type(22, "iq2_s", 256, 82, 0.250),
        Type(10, "q2_k", 256, 84, 0.268),
        Type(18, "iq3_xxs", 256, 98, 0.183),
        Type(21, "iq3_s", 256, 110, 0.137),
        Type(11, "q3_k", 256, 110, 0.145),
        Type(23, "iq4_xs", 256, 136, 0.0756),
        Type(12, "q4_k", 256, 144, 0.0712),
        Type(20, "iq4_nl", 32, 18, 0.0749),
        Type(2, "q4_0", 32, 18, 0.0819),
        Type(3, "q4_1", 32, 20, 0.0704),
        Type(13, "q5_k", 256, 176, 0.0354),
        Type(6, "q5_0", 32, 22, 0.0406),
        Type(7, "q5_1", 32, 24, 0.0338),
        Type(14, "q6_k", 256, 210, 0.0174),
        Type(8, "q8_0", 32, 34, 0.00538),
    )
}  # Smallest first, and of one size the best first.
BY_NUMBER = {each.number: each for each in TYPES.values()}
UNQUANTISED = {0, 1, 24, 25, 26, 27, 28, 30}  # F32, F16, the integers, F64 and BF16.

USUAL = ["q3_k", "iq4_xs", "q4_k", "q5_k", "q6_k", "q8_0"]
# For rows that are not whole blocks of 256. Q4_1 and Q5_1 save little error for their bytes, and halve a CPU's prefill.
USUAL_NARROW = ["iq4_nl", "q5_0", "q8_0"]
# llama-quantize may stop if a tensor that the importance matrix lacks, such as the embedding, gets one of these.
NEED_IMPORTANCE = {"iq1_s", "iq1_m", "iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs"}


def on_offer(width: int, has_importance: bool, wanted: list[str] | None) -> set[str]:
    names = wanted or (USUAL if width % 256 == 0 else USUAL_NARROW)
    return {name for name in names if width % TYPES[name].block_weights == 0 and (has_importance or name not in NEED_IMPORTANCE)}
