// Streams a chat model's answer:  java -jar stream.jar MODEL QUESTION [MAX-TOKENS]
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.LongByReference;
import com.sun.jna.ptr.PointerByReference;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import llama_runtime.NativeRuntime;

public class Stream {
    // lrt.h documents these.
    public interface Shim extends Library {
        String lrt_last_error();
        int lrt_choose(String options, Pointer waiting, Pointer user, Pointer report);
        String lrt_cpu_variant();
        int lrt_model_open(String path, Pointer options, PointerByReference model);
        void lrt_model_close(Pointer model);
        int lrt_chat_tokens(Pointer model, String[] roles, String[] contents, long messages,
                            int[] tokens, long capacity, LongByReference size);
        int lrt_begin(Pointer model, int[] tokens, long count, long most, float temperature, int seed);
        int lrt_next(Pointer model, PointerByReference piece, LongByReference size);
    }

    static Shim shim;

    static void check(int status) {
        if (status == 0) return;
        System.err.println("stream: " + shim.lrt_last_error());
        System.exit(1);
    }

    public static void main(String[] arguments) throws IOException {
        if (arguments.length < 2) {
            System.err.println("usage: java -jar stream.jar MODEL QUESTION [MAX-TOKENS]");
            System.exit(2);
        }
        long most = arguments.length > 2 ? Long.parseLong(arguments[2]) : 256;

        Path file = NativeRuntime.shim();
        shim = Native.load(file.toString(), Shim.class, Map.of(Library.OPTION_STRING_ENCODING, "UTF-8"));
        check(shim.lrt_choose(null, null, null, null));
        System.err.println("cpu: " + shim.lrt_cpu_variant());

        PointerByReference opened = new PointerByReference();
        check(shim.lrt_model_open(arguments[0], null, opened));
        Pointer model = opened.getValue();

        // A call with no buffer reports the size that it needs.
        String[] roles = {"user"};
        String[] contents = {arguments[1]};
        LongByReference size = new LongByReference();
        shim.lrt_chat_tokens(model, roles, contents, 1, null, 0, size);
        int[] tokens = new int[(int) size.getValue()];
        check(shim.lrt_chat_tokens(model, roles, contents, 1, tokens, tokens.length, size));

        check(shim.lrt_begin(model, tokens, tokens.length, most, 0, 0));
        PointerByReference piece = new PointerByReference();
        while (true) {
            check(shim.lrt_next(model, piece, size));
            if (size.getValue() == 0) break;
            System.out.write(piece.getValue().getByteArray(0, (int) size.getValue()));
            System.out.flush();
        }
        System.out.println();
        shim.lrt_model_close(model);
    }
}
