#include "target/elf_file.h"

#include <string.h>

#include "target/descriptor.h"

#define MAX_SEGMENTS 64
#define MAX_SECTIONS 4096
#define MAX_SECTION_NAME_BYTES (1U << 20)

struct ElfFile {
    int fd;
    Elf *elf;
    Elf64_Ehdr header;
    char *section_names;
    size_t section_names_size;
    GArray *segments; /* of GElf_Phdr */
    GData *data;
};

/* Checked before libelf sees the file: an extended count can make it allocate gigabytes. */
static bool read_plain_header(int fd, Elf64_Ehdr *header)
{
    return descriptor_read_at(fd, 0, header, sizeof *header) &&
           memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64 &&
           header->e_ident[EI_DATA] == ELFDATA2LSB && header->e_phnum <= MAX_SEGMENTS &&
           header->e_shnum <= MAX_SECTIONS && (header->e_shnum > 0 || header->e_shoff == 0) &&
           header->e_shstrndx != SHN_XINDEX;
}

static bool read_section_names(ElfFile *file)
{
    GElf_Shdr names;
    if (!gelf_getshdr(elf_getscn(file->elf, file->header.e_shstrndx), &names) ||
        names.sh_size > MAX_SECTION_NAME_BYTES || names.sh_flags & SHF_COMPRESSED)
        return false;
    file->section_names = g_malloc0(names.sh_size + 1);
    file->section_names_size = names.sh_size;
    return descriptor_read_at(file->fd, names.sh_offset, file->section_names, names.sh_size);
}

ElfFile *elf_file_new(int fd)
{
    if (fd < 0)
        return NULL;
    g_autoptr(ElfFile) file = g_rc_box_new0(ElfFile);
    file->fd = fd;
    file->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    elf_version(EV_CURRENT);
    if (!read_plain_header(fd, &file->header) || !(file->elf = elf_begin(fd, ELF_C_READ, NULL)))
        return NULL;
    if (file->header.e_shnum > 0 && !read_section_names(file))
        return NULL;
    GElf_Phdr segment;
    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            g_array_append_val(file->segments, segment);
    return g_steal_pointer(&file);
}

ElfFile *elf_file_ref(ElfFile *file)
{
    return file ? g_rc_box_acquire(file) : NULL;
}

static void elf_file_clear(gpointer data)
{
    ElfFile *file = data;
    g_datalist_clear(&file->data);
    g_array_unref(file->segments);
    g_free(file->section_names);
    elf_end(file->elf);
    close(file->fd);
}

void elf_file_unref(gpointer file)
{
    if (file)
        g_rc_box_release_full(file, elf_file_clear);
}

Elf *elf_file_handle(const ElfFile *file)
{
    return file->elf;
}

int elf_file_descriptor(const ElfFile *file)
{
    return file->fd;
}

void *elf_file_get_data(ElfFile *file, const char *key)
{
    return g_datalist_get_data(&file->data, key);
}

void elf_file_set_data(ElfFile *file, const char *key, void *data, GDestroyNotify destroy)
{
    g_datalist_set_data_full(&file->data, key, data, destroy);
}

uint16_t elf_file_machine(const ElfFile *file)
{
    return file->header.e_machine;
}

uint64_t elf_file_entry(const ElfFile *file)
{
    return file->header.e_entry;
}

bool elf_file_is_go(const ElfFile *file)
{
    return elf_file_section(file, ".go.buildinfo", NULL) || elf_file_section(file, ".gopclntab", NULL);
}

static const char *section_name(const ElfFile *file, const GElf_Shdr *header)
{
    return header->sh_name < file->section_names_size ? file->section_names + header->sh_name : NULL;
}

bool elf_file_section(const ElfFile *file, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr found;
        if (!gelf_getshdr(section, &found) || g_strcmp0(section_name(file, &found), name) != 0)
            continue;
        if (header)
            *header = found;
        return true;
    }
    return false;
}

bool elf_file_sections_fit(const ElfFile *file, const char *name_part, uint64_t max_bytes)
{
    uint64_t total = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? section_name(file, &header) : NULL;
        if (!name || !strstr(name, name_part))
            continue;
        Elf64_Chdr packed = {.ch_size = header.sh_size};
        if (strstr(name, ".zdebug") ||
            (header.sh_flags & SHF_COMPRESSED &&
             !descriptor_read_at(file->fd, header.sh_offset, &packed, sizeof packed)))
            return false;
        uint64_t size = MAX(packed.ch_size, header.sh_size);
        if (size > max_bytes - total)
            return false;
        total += size;
    }
    return true;
}

const GElf_Phdr *elf_file_segments(const ElfFile *file, size_t *count)
{
    *count = file->segments->len;
    return (const GElf_Phdr *)(void *)file->segments->data;
}

bool elf_file_read(const ElfFile *file, uint64_t address, void *buffer, size_t size)
{
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        uint64_t within = address - segment->p_vaddr;
        if (within >= segment->p_memsz || size > segment->p_memsz - within)
            continue;
        size_t stored = within < segment->p_filesz ? MIN(size, segment->p_filesz - within) : 0;
        memset((char *)buffer + stored, 0, size - stored);
        return descriptor_read_at(file->fd, segment->p_offset + within, buffer, stored);
    }
    return false;
}
