//! Fixed patterns by which lanes read each other.

use wavefold_isa::{Generation, Op, Target};

/// The slot of the source that a DPP pattern takes from other lanes. Hardware runs some reversed opcodes by exchanging
/// their sources first, so that the pattern meets the second one.
pub fn dpp_source(target: &Target, op: Op) -> usize {
    use Op::*;
    usize::from(match op {
        v_subrev_u16 | v_subrev_u32 | v_subrev_co_u32 | v_subbrev_co_u32 => true,
        v_lshlrev_b16 | v_lshrrev_b16 | v_ashrrev_i16 | v_lshlrev_b32 | v_lshrrev_b32 | v_ashrrev_i32 => {
            target.generation() < Generation::Gfx11
        }
        _ => false,
    })
}

fn within_quad(selectors: usize, lane: usize) -> usize {
    lane & !3 | selectors >> (lane % 4 * 2) & 3
}

/// The lane that a DPP16 pattern reads for `lane`, in a wave of 64. `None` if there is none, or no such pattern.
pub fn dpp16_lane(pattern: usize, lane: usize) -> Option<usize> {
    let (row, column, amount) = (lane & !15, lane % 16, pattern % 16);
    match pattern {
        0x000..=0x0ff => Some(within_quad(pattern, lane)),
        0x101..=0x10f => (column + amount < 16).then_some(lane + amount), // row_shl
        0x111..=0x11f => column.checked_sub(amount).map(|column| row + column), // row_shr
        0x121..=0x12f => Some(row + (column + 16 - amount) % 16),         // row_ror
        0x130 => (lane < 63).then_some(lane + 1),                         // wave_shl
        0x134 => Some((lane + 1) % 64),                                   // wave_rol
        0x138 => lane.checked_sub(1),                                     // wave_shr
        0x13c => Some((lane + 63) % 64),                                  // wave_ror
        0x140 => Some(lane ^ 15),                                         // row_mirror
        0x141 => Some(lane ^ 7),                                          // row_half_mirror
        0x142 => row.checked_sub(1),                                      // row_bcast:15
        0x143 => (lane >= 32).then_some(31),                              // row_bcast:31
        0x150..=0x15f => Some(row + amount),                              // row_share and row_newbcast
        0x160..=0x16f => Some(lane ^ amount),                             // row_xmask
        _ => None,
    }
}

/// The lane that `ds_swizzle_b32` with this offset reads for `lane`.
pub fn swizzle_lane(pattern: usize, lane: usize) -> usize {
    let (half, column, mask) = (lane & 32, lane % 32, pattern & 31);
    let (second, third) = (pattern >> 5 & 31, pattern >> 10 & 31);
    match pattern {
        // The order of a fast Fourier transform.
        0xe000.. => half | usize::from((column as u8).reverse_bits()) >> (3 + mask.count_ones()) | column & mask,
        0xc000.. => {
            half | column & mask | (if third & 1 == 0 { column + second } else { column + 32 - second }) & 31 & !mask
        }
        0x8000.. => within_quad(pattern, lane),
        _ => half | (column & mask | second) ^ third,
    }
}
