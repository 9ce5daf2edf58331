//! What registers and memory hold before they are written.

/// An endless stream of arbitrary words, the same on every run.
pub(crate) fn words(seed: u32) -> impl Iterator<Item = u32> {
    (0u32..).map(move |index| (index ^ seed.rotate_left(20) ^ 0x5bd1_e995).wrapping_mul(0x9e37_79b1) | 0x0101_0101)
}

pub(crate) fn bytes(seed: u32, length: usize) -> Vec<u8> {
    let mut bytes = vec![0xa5; length];
    for (chunk, word) in bytes.as_chunks_mut().0.iter_mut().zip(words(seed)) {
        *chunk = word.to_le_bytes();
    }
    bytes
}

pub(crate) fn fill(registers: &mut [u32], seed: u32) {
    registers.iter_mut().zip(words(seed)).for_each(|(register, word)| *register = word);
}
