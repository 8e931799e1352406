// Streams a chat model's answer:  Stream MODEL QUESTION [MAX-TOKENS]
using System.Runtime.InteropServices;
using System.Text;

long maxTokens = 256;
if (args.Length is < 2 or > 3 || (args.Length == 3 && !long.TryParse(args[2], out maxTokens)))
{
    Console.Error.WriteLine("usage: Stream MODEL QUESTION [MAX-TOKENS]");
    return 2;
}

// As in any binding of llama.cpp's own API, this is what loads the best modules.
Native.llama_backend_init();
Console.Error.WriteLine($"cpu: {Marshal.PtrToStringUTF8(Native.lrt_cpu_variant())}");

Check(Native.lrt_model_open(args[0], 0, out nint model));

// A call with no buffer reports the size that it needs.
nint[] roles = [Marshal.StringToCoTaskMemUTF8("user")];
nint[] contents = [Marshal.StringToCoTaskMemUTF8(args[1])];
Native.lrt_chat_tokens(model, roles, contents, 1, null, 0, out long count);
var tokens = new int[count];
Check(Native.lrt_chat_tokens(model, roles, contents, 1, tokens, count, out count));
Marshal.FreeCoTaskMem(roles[0]);
Marshal.FreeCoTaskMem(contents[0]);

Console.OutputEncoding = new UTF8Encoding(encoderShouldEmitUTF8Identifier: false);
Check(Native.lrt_begin(model, tokens, count, maxTokens, temperature: 0, seed: 0));
while (true)
{
    Check(Native.lrt_next(model, out nint piece, out long length));
    if (length == 0) break;
    Console.Write(Marshal.PtrToStringUTF8(piece, (int)length));
}
Console.WriteLine();
Native.lrt_model_close(model);
return 0;

static void Check(int status)
{
    if (status == 0) return;
    Console.Error.WriteLine($"Stream: {Marshal.PtrToStringUTF8(Native.lrt_last_error())}");
    Environment.Exit(1);
}

// lrt.h documents these.
static class Native
{
    const string Shim = "llama_runtime-shim";

    [DllImport("llama")]
    public static extern void llama_backend_init();

    [DllImport(Shim)]
    public static extern nint lrt_cpu_variant();

    [DllImport(Shim)]
    public static extern nint lrt_last_error();

    [DllImport(Shim)]
    public static extern int lrt_model_open(
        [MarshalAs(UnmanagedType.LPUTF8Str)] string path, nint options, out nint model);

    [DllImport(Shim)]
    public static extern void lrt_model_close(nint model);

    [DllImport(Shim)]
    public static extern int lrt_chat_tokens(
        nint model, nint[] roles, nint[] contents, long count,
        [Out] int[]? tokens, long capacity, out long length);

    [DllImport(Shim)]
    public static extern int lrt_begin(
        nint model, int[] tokens, long count, long maxTokens, float temperature, uint seed);

    [DllImport(Shim)]
    public static extern int lrt_next(nint model, out nint piece, out long length);
}
