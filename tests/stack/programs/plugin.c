/* Built with several sizes of frame, so that the same offset needs a different rule in each. */
void plugin_call(void (*action)(void)) {
    char bytes[FRAME_SIZE];
    __asm__ volatile("" : : "r"(bytes) : "memory");
    action();
    __asm__ volatile("" : : "r"(bytes) : "memory");
}
