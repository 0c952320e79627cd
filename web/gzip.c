#include "web/gzip.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    MEMORY_LEVEL = 8,
    QUICKLY_FROM_BYTES = 16 << 20, /* From here on, speed counts for more than size. */
};

struct writer {
    z_stream stream;
    uLong adler;
    struct fbw_string_stream packed;
    FILE *out;
    struct fbw_gzip *gzip;
};

struct fbw_gzip_reader {
    z_stream stream;
};

/* zlib fails to begin only for want of memory. */
static void require_begun(z_stream *stream, int status)
{
    fbw_allocated(status == Z_OK ? stream : NULL);
}

/* After a flush by Z_BLOCK, it goes on at the quickest level. */
static void compress_input(struct writer *writer, int flush)
{
    Bytef piece[16 << 10];
    do {
        writer->stream.next_out = piece;
        writer->stream.avail_out = sizeof piece;
        deflate(&writer->stream, flush);
        if (flush == Z_BLOCK && writer->stream.avail_out > 0)
            deflateParams(&writer->stream, Z_BEST_SPEED, Z_DEFAULT_STRATEGY);
        fwrite(piece, 1, sizeof piece - writer->stream.avail_out, writer->out);
    } while (writer->stream.avail_out == 0);
}

static ssize_t write_text(void *context, const char *text, size_t size)
{
    struct writer *writer = context;
    uLong before = writer->stream.total_in;
    if (before < QUICKLY_FROM_BYTES && before + size >= QUICKLY_FROM_BYTES)
        compress_input(writer, Z_BLOCK);
    writer->adler = adler32_z(writer->adler, (const Bytef *)text, size);
    writer->stream.next_in = (const Bytef *)text;
    writer->stream.avail_in = (uInt)size;
    compress_input(writer, Z_NO_FLUSH);
    return (ssize_t)size;
}

static int finish(void *context)
{
    struct writer *writer = context;
    compress_input(writer, Z_FINISH);
    /* With a gzip wrapper, zlib's `adler` is the text's CRC-32. */
    *writer->gzip = (struct fbw_gzip){fbw_string_end(&writer->packed), writer->stream.total_out,
                                      writer->stream.total_in,
                                      (uint64_t)writer->stream.adler << 32 | writer->adler};
    deflateEnd(&writer->stream);
    free(writer);
    return 0;
}

FILE *fbw_gzip_begin(struct fbw_gzip *gzip)
{
    struct writer *writer = fbw_alloc(1, sizeof *writer);
    writer->gzip = gzip;
    writer->adler = 1;
    writer->out = fbw_string_begin(&writer->packed);
    require_begun(&writer->stream,
                  deflateInit2(&writer->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                               MEMORY_LEVEL, Z_DEFAULT_STRATEGY));
    return fbw_allocated(
        fopencookie(writer, "w", (cookie_io_functions_t){.write = write_text, .close = finish}));
}

struct fbw_gzip_reader *fbw_gzip_reader_create(const struct fbw_gzip *gzip)
{
    struct fbw_gzip_reader *reader = fbw_alloc(1, sizeof *reader);
    reader->stream.next_in = (const Bytef *)gzip->bytes;
    reader->stream.avail_in = (uInt)gzip->size;
    require_begun(&reader->stream, inflateInit2(&reader->stream, GZIP_WINDOW_BITS));
    return reader;
}

void fbw_gzip_reader_destroy(struct fbw_gzip_reader *reader)
{
    inflateEnd(&reader->stream);
    free(reader);
}

size_t fbw_gzip_read(struct fbw_gzip_reader *reader, char *buffer, size_t size)
{
    reader->stream.next_out = (Bytef *)buffer;
    reader->stream.avail_out = (uInt)size;
    inflate(&reader->stream, Z_NO_FLUSH);
    return size - reader->stream.avail_out;
}
