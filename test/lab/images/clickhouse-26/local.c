/* clickhouse-local, from the engine in chDB's library. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    void *engine = dlopen("libchdb.so", RTLD_LAZY);
    if (!engine) {
        fprintf(stderr, "load the engine: %s\n", dlerror());
        return 1;
    }
    void *(*open_connection)(int, char **) = dlsym(engine, "chdb_connect");
    void (*close_connection)(void *) = dlsym(engine, "chdb_close_conn");
    void *(*run)(int, char **) = dlsym(engine, "chdb_query_cmdline");
    const char *(*error_of)(void *) = dlsym(engine, "chdb_result_error");
    const char *(*output_of)(void *) = dlsym(engine, "chdb_result_buffer");
    size_t (*length_of)(void *) = dlsym(engine, "chdb_result_length");

    /* Only a connection starts the thread pool that BACKUP needs, and only the command line can listen. */
    close_connection(open_connection(1, argv));
    void *result = run(argc, argv);
    const char *error = result ? error_of(result) : "the engine returned no result";
    if (error)
        fprintf(stderr, "%s\n", error);
    else
        fwrite(output_of(result), 1, length_of(result), stdout);
    fflush(stdout);
    /* The library's static destructors abort. */
    _exit(error != NULL);
}
