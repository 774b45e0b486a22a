// A game whose #[global_allocator] is the one in examples/rust. Each function leaks one block of a
// size of its own, through a different method of that allocator.
#[path = "../../../examples/rust/sumac.rs"]
mod sumac;

use std::collections::HashMap;

#[derive(Clone, Copy)]
#[repr(align(256))]
struct Aligned([u8; 256]);

// The volatile read keeps the optimiser from removing the allocation.
fn leak<T>(value: T) {
    std::mem::forget(unsafe { std::ptr::read_volatile(&value) });
    std::mem::forget(value);
}

#[inline(never)]
fn boxed() {
    leak(Box::new([1u8; 7001])); // BOXED
}

#[inline(never)]
fn zeroed() {
    leak(vec![0u8; 7002]); // ZEROED
}

#[inline(never)]
fn grown() {
    let mut bytes = vec![1u8; 3];
    bytes.reserve_exact(7000); // GROWN
    leak(bytes);
}

#[inline(never)]
fn string() {
    leak(String::with_capacity(7004)); // STRING
}

#[inline(never)]
fn map() {
    let mut map = HashMap::new();
    map.insert(1u8, [1u8; 5000]); // MAP
    leak(map);
}

#[inline(never)]
fn aligned_grown() {
    let mut items = vec![Aligned([7; 256])];
    items.reserve_exact(29); // ALIGNED_GROWN
    let address = unsafe { std::ptr::read_volatile(&items.as_ptr()) } as usize;
    assert!(address % 256 == 0 && items[0].0 == [7; 256]);
    leak(items);
}

#[inline(never)]
fn aligned_zeroed() {
    let layout = std::alloc::Layout::new::<[Aligned; 31]>();
    unsafe {
        let block = std::alloc::alloc_zeroed(layout); // ALIGNED_ZEROED
        assert!(std::ptr::read_volatile(&block) as usize % 256 == 0);
        assert!((0..layout.size()).all(|at| block.add(at).read_volatile() == 0));
    }
}

fn main() {
    boxed();
    zeroed();
    grown();
    string();
    map();
    aligned_grown();
    aligned_zeroed();
}
