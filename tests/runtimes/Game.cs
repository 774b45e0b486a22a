// Threads that allocate, fault and collect until the file "stop" exists. With an argument, it
// crashes in native code after it has recovered from faults.
using System;
using System.Collections.Generic;
using System.IO;
using System.Runtime.InteropServices;
using System.Threading;

class Game {
    static volatile int zero;
    static volatile int[] nothing;

    [DllImport("libc")]
    static extern IntPtr strlen(IntPtr text);

    static long Round() {
        long sum = 0;
        var names = new List<string>();
        for (int i = 0; i < 200; i++) {
            names.Add("enemy " + i);
            Marshal.FreeHGlobal(Marshal.AllocHGlobal(16 + i * i * 8));
            if (i % 20 != 0) continue;
            try { sum += i / zero; } catch (DivideByZeroException) { sum += 3; }
            try { sum += nothing.Length; } catch (NullReferenceException) { sum += 5; }
        }
        GC.Collect();
        foreach (string name in names) sum += name.Length;
        return sum;
    }

    static int Main(string[] arguments) {
        long first = Round();
        int wrong = 0;
        if (arguments.Length > 0) strlen((IntPtr)0x40);
        Console.WriteLine("ready");
        do {
            var threads = new List<Thread>();
            for (int i = 0; i < 3; i++)
                threads.Add(new Thread(() => {
                    if (Round() != first) Interlocked.Increment(ref wrong);
                }));
            threads.ForEach(thread => thread.Start());
            threads.ForEach(thread => thread.Join());
        } while (!File.Exists("stop"));
        Console.WriteLine("sum " + first + ", wrong " + wrong);
        return 0;
    }
}
