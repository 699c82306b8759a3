#include "stack/native/call_site.h"

#include <string.h>

#define LONGEST_CALL 7
#define CALL_RELATIVE 0xe8
#define THROUGH_POINTER 0xff /* the next byte tells a call from a jump, and where the pointer is */
#define CALL_THROUGH_SLOT 0x15
#define JUMP_THROUGH_SLOT 0x25
#define BND_PREFIX 0xf2
#define SIGRETURN "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
#define ENDBR64 "\xf3\x0f\x1e\xfa"

static bool read_code(const AddressSpace *space, uint64_t address, uint8_t *code, size_t size)
{
    const Mapping *mapping = address_space_find(space, address);
    const ElfFile *file = mapping && mapping->module ? mapping->module->file : NULL;
    return file && elf_file_machine(file) == EM_X86_64 &&
           elf_file_read(file, address - mapping->bias, code, size);
}

static uint64_t displaced(uint64_t next_instruction, const uint8_t *operand)
{
    int32_t displacement;
    memcpy(&displacement, operand, sizeof displacement);
    return next_instruction + (uint64_t)(int64_t)displacement;
}

/* 0 if there is no code at the address. */
static uint64_t past_stub(const AddressSpace *space, Memory *memory, uint64_t address)
{
    uint8_t code[11];
    if (!read_code(space, address, code, sizeof code))
        return 0;
    size_t at = memcmp(code, ENDBR64, strlen(ENDBR64)) == 0 ? strlen(ENDBR64) : 0;
    at += code[at] == BND_PREFIX;
    if (code[at] != THROUGH_POINTER || code[at + 1] != JUMP_THROUGH_SLOT)
        return address;
    return memory_u64(memory, displaced(address + at + 6, code + at + 2));
}

/* The length of a call through a register or memory, from its second byte; 0 if it is not one. */
static size_t indirect_call_length(uint8_t modrm)
{
    static const size_t displacement_bytes[] = {0, 1, 4, 0};
    unsigned mode = modrm >> 6, operation = (modrm >> 3) & 7U, base = modrm & 7U;
    return operation == 2 ? 2 + displacement_bytes[mode] + (mode != 3 && base == 4) : 0;
}

CallKind call_before(const AddressSpace *space, Memory *memory, uint64_t return_address, uint64_t *target)
{
    uint8_t code[LONGEST_CALL + sizeof SIGRETURN - 1];
    const uint8_t *end = code + LONGEST_CALL;
    if (!read_code(space, return_address - LONGEST_CALL, code, sizeof code))
        return CALL_NONE;
    if (memcmp(end, SIGRETURN, sizeof SIGRETURN - 1) == 0)
        return CALL_SIGNAL;
    if (end[-5] == CALL_RELATIVE && (*target = past_stub(space, memory, displaced(return_address, end - 4))))
        return CALL_DIRECT;
    if (end[-6] == THROUGH_POINTER && end[-5] == CALL_THROUGH_SLOT) {
        *target = memory_u64(memory, displaced(return_address, end - 4));
        return *target ? CALL_DIRECT : CALL_INDIRECT;
    }
    for (size_t length = 2; length <= LONGEST_CALL; length++)
        if (*(end - length) == THROUGH_POINTER && indirect_call_length(*(end - length + 1)) == length)
            return CALL_INDIRECT;
    return CALL_NONE;
}
