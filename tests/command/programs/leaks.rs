// Leaks through the standard library's types, and from a trait's method.
fn keep<T>(value: T) {
    // A volatile read keeps the allocation from being optimised away.
    std::mem::forget(unsafe { std::ptr::read_volatile(&value) });
    std::mem::forget(value);
}

struct Level;

impl Drop for Level {
    #[inline(never)]
    fn drop(&mut self) {
        keep(Vec::<u8>::with_capacity(7004)); // TRAIT
    }
}

#[inline(never)]
fn others() {
    keep("Text".to_string());
    keep("Text".to_lowercase());
    keep(Some(vec![1u8; 9]).clone());
    keep(std::sync::Arc::<str>::from("Text"));
    keep(std::ffi::CString::new("Text"));
    keep(std::path::Path::new("a").join("b"));
    keep((0..9).collect::<std::collections::HashSet<u8>>());
}

fn main() {
    others();
    drop(Level);
    keep(Vec::<u8>::with_capacity(7001)); // VEC
    keep(Box::new([1u8; 7002])); // BOX
    keep("x".repeat(7003)); // STRING
}
