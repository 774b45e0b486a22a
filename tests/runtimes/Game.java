import java.io.File;
import java.lang.reflect.Field;
import java.util.concurrent.atomic.AtomicInteger;
import sun.misc.Unsafe;

/** Threads that allocate, fault and overflow their stacks until the file "stop" exists. With an
 * argument, it crashes after it has recovered from faults. */
class Game {
    static Unsafe unsafe;
    static volatile int zero;

    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    static long round() {
        long sum = 0;
        for (int i = 0; i < 2000; i++) {
            int[] cells = i % 100 == 0 ? null : new int[i];
            try { sum += cells.length; } catch (NullPointerException e) { sum += 5; }
            if (i % 100 != 0) continue;
            try { sum += i / zero; } catch (ArithmeticException e) { sum += 3; }
            unsafe.freeMemory(unsafe.allocateMemory(16 + i * 200));
        }
        try { sum += descend(0); } catch (StackOverflowError e) { sum += 7; }
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (Unsafe) field.get(null);
        long first = round();
        AtomicInteger wrong = new AtomicInteger();
        if (arguments.length > 0) unsafe.putInt(0x40, 1);
        System.out.println("ready");
        do {
            Thread[] threads = new Thread[3];
            for (int i = 0; i < threads.length; i++) {
                threads[i] = new Thread(() -> {
                    if (round() != first) wrong.incrementAndGet();
                });
                threads[i].start();
            }
            for (Thread thread : threads) thread.join();
        } while (!new File("stop").exists());
        System.out.println("sum " + first + ", wrong " + wrong);
        System.exit(0);
    }
}
