//! Puts the heap on huge pages, for a server with many rooms.
//!
//! Each packet is for another room than the last, so nearly every object that it touches is on a
//! page whose address the processor must look up. That is slow in a virtual machine, and with huge
//! pages it is rare. Many systems give them only to memory that asks, and glibc's does not.

/// Call it on the main thread, which runs the game.
pub(super) fn prefer_huge_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "the allocator's settings have no safe wrapper")]
    // SAFETY: the block is freed once and never read, and the advice changes no byte of the heap.
    // If a call fails, the pages stay small.
    unsafe {
        /// Only what is used of it takes memory. A heap that outgrows it goes on with small pages.
        const SPAN: libc::c_int = 256 << 20;
        const USUAL_MAPPINGS: libc::c_int = 65_536;

        // Makes the heap grow by the span at once, and keep it when the block is freed.
        libc::mallopt(libc::M_MMAP_MAX, 0);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * SPAN);
        let block = std::hint::black_box(libc::malloc(SPAN as usize));
        if !block.is_null() {
            let to_page = block.align_offset(libc::sysconf(libc::_SC_PAGESIZE) as usize);
            libc::madvise(block.add(to_page), SPAN as usize - to_page, libc::MADV_HUGEPAGE);
        }
        libc::free(block);
        libc::mallopt(libc::M_MMAP_MAX, USUAL_MAPPINGS);
    }
}
