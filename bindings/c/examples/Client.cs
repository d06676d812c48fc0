// As client.c, by P/Invoke. It declares only the functions that it uses.
// Usage: Client.exe ADDRESS FINGERPRINT

using System;
using System.Runtime.InteropServices;
using System.Text;
using System.Threading;

static class Tickwire
{
    const string Library = "tickwire";
    const UnmanagedType Text = UnmanagedType.LPUTF8Str;
    // C's bool is one byte, where the default here is four.
    const UnmanagedType Bool = UnmanagedType.U1;

    public enum EventType { None = 0, Connected = 2, Disconnected = 3, Spawned = 5 }

    [StructLayout(LayoutKind.Sequential)]
    public struct Event
    {
        public EventType Type;
        public ushort Client;
        public uint Entity, Parent, Predicted;
        public ulong Request, View;
        public IntPtr Kind, Name, Reason, Credentials;
        public UIntPtr CredentialsLen;
        public IntPtr Data;
    }

    [StructLayout(LayoutKind.Sequential)]
    public struct Step
    {
        public uint Entity;
        public ulong Number;
        public double Interval;
        public ulong View;
        [MarshalAs(Bool)] public bool IsReplay;
        [MarshalAs(Bool)] public bool IsServer;
    }

    // It must not let an exception out.
    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    public delegate void StepFunction(IntPtr scene, ref Step step, IntPtr input, IntPtr user);

    [DllImport(Library)] public static extern IntPtr tw_last_error();
    [DllImport(Library)] public static extern void tw_data_free(IntPtr data);
    [DllImport(Library)] public static extern IntPtr tw_data_bool([MarshalAs(Bool)] bool value);
    [DllImport(Library)] public static extern IntPtr tw_data_string([MarshalAs(Text)] string value);
    [DllImport(Library)] public static extern IntPtr tw_data_floats(float[] values, UIntPtr len);
    [DllImport(Library)] public static extern IntPtr tw_data_struct();
    [DllImport(Library)] public static extern int tw_data_set_field(IntPtr fields, [MarshalAs(Text)] string name, IntPtr item);
    [DllImport(Library)] public static extern IntPtr tw_data_field(IntPtr data, [MarshalAs(Text)] string name);
    [DllImport(Library)] public static extern int tw_data_as_floats(IntPtr data, [Out] float[] values, UIntPtr len);
    [DllImport(Library)] public static extern int tw_client_connect([MarshalAs(Text)] string address, [MarshalAs(Text)] string schema, IntPtr settings, byte[] credentials, UIntPtr len, out IntPtr scene);
    [DllImport(Library)] public static extern int tw_scene_free(IntPtr scene);
    [DllImport(Library)] public static extern int tw_poll(IntPtr scene);
    [DllImport(Library)] public static extern int tw_flush(IntPtr scene);
    [DllImport(Library)] public static extern int tw_poll_event(IntPtr scene, out Event polled);
    [DllImport(Library)] public static extern int tw_get(IntPtr scene, uint entity, [MarshalAs(Text)] string property, out IntPtr value);
    [DllImport(Library)] public static extern int tw_set(IntPtr scene, uint entity, [MarshalAs(Text)] string property, IntPtr value);
    [DllImport(Library)] public static extern int tw_poll_step(IntPtr scene, [MarshalAs(Bool)] out bool isDue);
    [DllImport(Library)] public static extern int tw_play(IntPtr scene, uint entity, [MarshalAs(Text)] string property, IntPtr input, StepFunction function, IntPtr user);

    public static void Check(int status)
    {
        if (status != 0)
            throw new InvalidOperationException(Marshal.PtrToStringUTF8(tw_last_error()));
    }

    public static IntPtr Point(float x, float y) => tw_data_floats(new[] { x, y }, (UIntPtr)2);

    public static float[] ReadPoint(IntPtr data)
    {
        var point = new float[2];
        Check(tw_data_as_floats(data, point, (UIntPtr)2));
        return point;
    }

    public static float[] GetPoint(IntPtr scene, uint entity, string property)
    {
        IntPtr data;
        Check(tw_get(scene, entity, property, out data));
        try { return ReadPoint(data); }
        finally { tw_data_free(data); }
    }
}

sealed class Client
{
    const float RunningSpeed = 6;

    IntPtr scene;
    ushort id;
    uint player;
    float start;
    Exception stepFailure;

    static int Main(string[] arguments)
    {
        if (arguments.Length != 2)
        {
            Console.Error.WriteLine("usage: Client.exe ADDRESS FINGERPRINT");
            return 2;
        }
        new Client().Play(arguments[0], arguments[1]);
        return 0;
    }

    void Play(string address, string fingerprint)
    {
        IntPtr settings = Tickwire.tw_data_struct();
        Check(Tickwire.tw_data_set_field(settings, "fingerprint", Tickwire.tw_data_string(fingerprint)));
        byte[] name = Encoding.UTF8.GetBytes("Grace");
        Check(Tickwire.tw_client_connect(address, null, settings, name, (UIntPtr)name.Length, out scene));
        try
        {
            while (player == 0 || Math.Abs(Confirmed() - start) < 3)
            {
                Check(Tickwire.tw_poll(scene));
                FollowEvents();
                while (player != 0 && IsStepDue())
                    PlayStep();
                Check(Tickwire.tw_flush(scene));
                Thread.Sleep(8);
            }
            Console.WriteLine($"ran from {start:F2} to {Confirmed():F2}");
        }
        finally
        {
            Tickwire.tw_scene_free(scene);
        }
    }

    void FollowEvents()
    {
        Tickwire.Event polled;
        do
        {
            Check(Tickwire.tw_poll_event(scene, out polled));
            switch (polled.Type)
            {
                case Tickwire.EventType.Connected:
                    id = polled.Client;
                    break;
                case Tickwire.EventType.Spawned:
                    if (polled.Client == id && Marshal.PtrToStringUTF8(polled.Kind) == "Player")
                    {
                        player = polled.Entity;
                        start = Confirmed();
                    }
                    break;
                case Tickwire.EventType.Disconnected:
                    throw new InvalidOperationException(Marshal.PtrToStringUTF8(polled.Reason));
            }
        } while (polled.Type != Tickwire.EventType.None);
    }

    bool IsStepDue()
    {
        bool isDue;
        Check(Tickwire.tw_poll_step(scene, out isDue));
        return isDue;
    }

    void PlayStep()
    {
        IntPtr controls = Tickwire.tw_data_struct();
        Check(Tickwire.tw_data_set_field(controls, "heading", Tickwire.Point(0, start > 0 ? -1 : 1)));
        Check(Tickwire.tw_data_set_field(controls, "aim", Tickwire.Point(0, 0)));
        Check(Tickwire.tw_data_set_field(controls, "rifle", Tickwire.tw_data_bool(false)));
        Check(Tickwire.tw_data_set_field(controls, "rocket", Tickwire.tw_data_bool(false)));
        Check(Tickwire.tw_play(scene, player, "position", controls, Run, IntPtr.Zero));
        if (stepFailure != null)
            throw new InvalidOperationException("a step failed", stepFailure);
    }

    void Run(IntPtr stepScene, ref Tickwire.Step step, IntPtr controls, IntPtr user)
    {
        if (controls == IntPtr.Zero)
            return;
        try
        {
            float[] heading = Tickwire.ReadPoint(Tickwire.tw_data_field(controls, "heading"));
            float[] at = Tickwire.GetPoint(stepScene, step.Entity, "position");
            float length = RunningSpeed * (float)step.Interval;
            IntPtr next = Tickwire.Point(at[0] + heading[0] * length, at[1] + heading[1] * length);
            Check(Tickwire.tw_set(stepScene, step.Entity, "position", next));
        }
        catch (InvalidOperationException failure)
        {
            stepFailure = failure;
        }
    }

    float Confirmed() => Tickwire.GetPoint(scene, player, "position")[1];

    static void Check(int status) => Tickwire.Check(status);
}
