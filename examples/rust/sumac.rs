//! Makes Sumac the allocator of a Rust game. Copy this file, and add `mod sumac;` to main.rs.

use std::alloc::{GlobalAlloc, Layout};

#[link(name = "sumac")]
extern "C" {
    fn sumac_malloc(size: usize) -> *mut u8;
    fn sumac_calloc(count: usize, size: usize) -> *mut u8;
    fn sumac_realloc(block: *mut u8, size: usize) -> *mut u8;
    fn sumac_aligned_alloc(alignment: usize, size: usize) -> *mut u8;
    fn sumac_free(block: *mut u8);
}

/// What malloc, calloc and realloc promise. A type that needs more takes the longer way.
const MALLOC_ALIGNMENT: usize = 16;

struct Sumac;

#[global_allocator]
static ALLOCATOR: Sumac = Sumac;

unsafe impl GlobalAlloc for Sumac {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() <= MALLOC_ALIGNMENT {
            return sumac_malloc(layout.size());
        }
        sumac_aligned_alloc(layout.align(), layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if layout.align() <= MALLOC_ALIGNMENT {
            return sumac_calloc(1, layout.size());
        }
        let block = sumac_aligned_alloc(layout.align(), layout.size());
        if !block.is_null() {
            block.write_bytes(0, layout.size());
        }
        block
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if layout.align() <= MALLOC_ALIGNMENT {
            return sumac_realloc(block, size);
        }
        let moved = sumac_aligned_alloc(layout.align(), size);
        if !moved.is_null() {
            moved.copy_from_nonoverlapping(block, layout.size().min(size));
            sumac_free(block);
        }
        moved
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        sumac_free(block)
    }
}
