// With --cfg arena, the allocator is the program's own, and makes no call of malloc.
use std::collections::HashMap;
use std::hint::black_box;

#[cfg(arena)]
mod arena {
    use std::alloc::{GlobalAlloc, Layout};
    use std::sync::atomic::{AtomicUsize, Ordering};

    #[repr(align(64))]
    struct Memory([u8; 1 << 22]);
    static mut MEMORY: Memory = Memory([0; 1 << 22]);
    static USED: AtomicUsize = AtomicUsize::new(0);
    struct Arena;

    unsafe impl GlobalAlloc for Arena {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            let start = USED.fetch_add((layout.size() + 63) & !63, Ordering::Relaxed);
            std::ptr::addr_of_mut!(MEMORY.0).cast::<u8>().add(start)
        }
        unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
    }

    #[global_allocator]
    static ARENA: Arena = Arena;
}

#[inline(never)]
fn leaky() {
    black_box(Box::leak(vec![1u8; 5000].into_boxed_slice()));
}

#[inline(never)]
fn filling() {
    let mut names = HashMap::new();
    let mut numbers = Vec::new();
    for i in 0..100u64 {
        names.insert(i, format!("name {}", i));
        numbers.push(i);
    }
    black_box((&names, &numbers));
}

fn main() {
    leaky();
    filling();
}
