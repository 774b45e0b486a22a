// Leaks through three of the standard library's types.
fn keep<T>(value: T) {
    // A volatile read keeps the allocation from being optimised away.
    std::mem::forget(unsafe { std::ptr::read_volatile(&value) });
    std::mem::forget(value);
}

fn main() {
    keep(Vec::<u8>::with_capacity(7001)); // VEC
    keep(Box::new([1u8; 7002])); // BOX
    keep("x".repeat(7003)); // STRING
}
