package PACKAGE;

import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Locale;

/** Unpacks the llama.cpp runtime for this machine from the class path. */
public final class NativeRuntime {
    private NativeRuntime() {}

    /** Returns the folder of a flat runtime, which is unpacked once into the user's cache. */
    public static Path folder() throws IOException {
        return folder(userCache().resolve("RELEASE").resolve("java"));
    }

    /** Returns the path of the library that lrt.h describes, in that folder. */
    public static Path shim() throws IOException {
        // A shaded jar would rewrite any text that starts with this package's name.
        return folder().resolve(System.mapLibraryName(":PACKAGE-shim".substring(1)));
    }

    /** As {@link #folder()}, but below a folder of your own, which no other user may write to. */
    public static Path folder(Path parent) throws IOException {
        // The first line tells this runtime from any other. Each further one has a size and a name.
        String platform = platform();
        List<String> lines;
        try (InputStream index = open(platform, "index.txt")) {
            lines = List.of(new String(index.readAllBytes(), StandardCharsets.UTF_8).split("\n"));
        }
        Path folder = parent.toAbsolutePath().resolve(lines.get(0));
        List<String> files = lines.subList(1, lines.size());
        if (files.stream().allMatch(line -> isWhole(folder, line))) return folder;

        Files.createDirectories(folder);
        Path lock = folder.resolve(".lock");
        // The file's lock keeps other processes out, and this keeps out threads of any class loader.
        synchronized (folder.toRealPath().toString().intern()) {
            try (FileChannel held = FileChannel.open(lock, StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
                held.lock();
                for (String line : files) {
                    if (!isWhole(folder, line)) unpack(platform, line.split(" ")[1], folder);
                }
            }
        }
        return folder;
    }

    private static boolean isWhole(Path folder, String line) {
        String[] sizeAndName = line.split(" ");
        return folder.resolve(sizeAndName[1]).toFile().length() == Long.parseLong(sizeAndName[0]);
    }

    private static void unpack(String platform, String name, Path folder) throws IOException {
        Path fresh = folder.resolve(".unpacking");
        try (InputStream file = open(platform, name)) {
            Files.copy(file, fresh, StandardCopyOption.REPLACE_EXISTING);
        }
        fresh.toFile().setExecutable(true);
        Files.move(fresh, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
    }

    // The name is relative, so that it holds when a shaded jar moves this package.
    private static InputStream open(String platform, String name) throws IOException {
        InputStream file = NativeRuntime.class.getResourceAsStream(platform + "/" + name);
        if (file != null) return file;
        throw new IOException("the class path has no " + name + " of RELEASE for " + platform + "; add its jar");
    }

    private static String platform() throws IOException {
        String machine = System.getProperty("os.arch");
        if (machine.equals("amd64") || machine.equals("x86_64")) machine = "x64";
        if (machine.equals("aarch64")) machine = "arm64";
        String system = System.getProperty("os.name").toLowerCase(Locale.ROOT);
        if (system.startsWith("windows")) system = "win";
        if (system.startsWith("mac")) system = "osx";
        if (system.equals("linux") && hasMusl()) system = "linux-musl";
        return system + "-" + machine;
    }

    private static boolean hasMusl() throws IOException {
        Path maps = Path.of("/proc/self/maps");
        return Files.isReadable(maps) && Files.readString(maps, StandardCharsets.ISO_8859_1).contains("/ld-musl-");
    }

    private static Path userCache() throws IOException {
        for (String variable : List.of("XDG_CACHE_HOME", "LOCALAPPDATA")) {
            String value = System.getenv(variable);
            if (value != null && Path.of(value).isAbsolute()) return Path.of(value);
        }
        Path home = Path.of(System.getProperty("user.home"));
        if (!home.isAbsolute()) throw new IOException("this user has no home; set XDG_CACHE_HOME");
        return home.resolve(platform().startsWith("osx") ? "Library/Caches" : ".cache");
    }
}
