/* Built with TLS descriptors, this keeps its arguments in registers across a thread's first touch
 * of `scratch`. glibc's own malloc spoils the first register, so that one is unused. */
__thread double scratch[1024];

double plugin_blend(double unused, double a, double b, double c) {
    (void)unused;
    scratch[1] += 1;
    return a * scratch[1] + b * scratch[1] + c * scratch[1];
}
