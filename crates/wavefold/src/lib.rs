//! A compiler back end for AMD GPUs: LLVM IR in, code objects out.

pub mod cli;
