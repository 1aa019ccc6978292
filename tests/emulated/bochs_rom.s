# Takes the place of Bochs's BIOS: enters long mode, unmaps the guard pages, makes the image's calls and stops at a
# magic breakpoint. bochs.cpp writes the image, and has the layout of its header and of a call.
.intel_syntax noprefix
.set ROM, 0xf0000
.set STACK, 0x90000
.set NEXT_CALL, 0x5000
.set IDT, 0x4000
.set PAGE_TABLES, 0x100000
.set IMAGE, 0x200000
.set MEMORY, 128 << 20
.set CALLS, IMAGE
.set CALLS_END, IMAGE + 8
.set GUARDS, IMAGE + 16
.set GUARDS_END, IMAGE + 24

.code16
start:
  cli
  in al, 0x92                   # open the A20 gate
  or al, 2
  out 0x92, al
  lgdt cs:[gdt_register - start]
  mov eax, 0x11
  mov cr0, eax
  .byte 0x66, 0xea              # far jump
  .long ROM + protected_mode - start
  .word 8

.code32
protected_mode:
  mov ax, 16
  mov ds, ax
  mov es, ax
  mov ss, ax
  cld
  # Bochs loads the image in one piece, but hands out its memory in blocks of 128 KiB as they are first touched.
  mov esi, IMAGE
1:mov eax, [esi]
  add esi, 128 << 10
  cmp esi, MEMORY
  jb 1b
  mov edi, 0x1000
  xor eax, eax
  mov ecx, 0x1000
  rep stosd
  mov dword ptr [0x1000], 0x2003
  mov dword ptr [0x2000], 0x3003
  mov edi, 0x3000
  mov eax, PAGE_TABLES + 3
  mov ecx, MEMORY >> 21
1:mov [edi], eax
  add edi, 8
  add eax, 4096
  loop 1b
  mov edi, PAGE_TABLES
  mov eax, 3
  mov ecx, MEMORY >> 12
1:mov [edi], eax
  mov dword ptr [edi + 4], 0
  add edi, 8
  add eax, 4096
  loop 1b
  mov eax, 0x1000
  mov cr3, eax
  mov eax, 0x40620              # PAE, OSFXSR, OSXMMEXCPT, OSXSAVE
  mov cr4, eax
  mov ecx, 0xc0000080           # EFER.LME
  rdmsr
  or eax, 0x100
  wrmsr
  mov eax, 0x80010023           # paging
  mov cr0, eax
  .byte 0xea
  .long ROM + long_mode - start
  .word 24

.code64
long_mode:
  mov esp, STACK
  mov edi, IDT
  lea rax, [rip + handlers]
  mov ecx, 32
1:mov [rdi], ax
  mov dword ptr [rdi + 2], 0x8e000018
  mov word ptr [rdi + 6], ROM >> 16
  add edi, 16
  add eax, 16
  loop 1b
  lidt [rip + idt_register]
  mov eax, 0xd                  # enable all the vector state that the processor has
  xor ecx, ecx
  cpuid
  and eax, 0xe7
  xor ecx, ecx
  xor edx, edx
  xsetbv
  call toggle_guards
  mov rbx, [CALLS]

next_call:
  mov esp, STACK
  cmp rbx, [CALLS_END]
  je finish
  mov [NEXT_CALL], rbx
  mov rdi, [rbx + 8]
  mov rsi, [rbx + 16]
  mov rdx, [rbx + 24]
  mov rcx, [rbx + 32]
  mov r8, [rbx + 40]
  mov r9, [rbx + 48]
  call [rbx]
  mov rax, -1
record:
  mov rbx, [NEXT_CALL]
  mov [rbx + 56], rax
  add rbx, 64
  jmp next_call

finish:
  call toggle_guards            # the debugger's dump would stop at an unmapped page
  xchg bx, bx
1:hlt
  jmp 1b

toggle_guards:
  mov rsi, [GUARDS]
1:cmp rsi, [GUARDS_END]
  je 2f
  lodsq
  shr rax, 12
  xor byte ptr [PAGE_TABLES + rax * 8], 1
  jmp 1b
2:mov rax, cr3
  mov cr3, rax
  ret

# An exception ends its call, with its number as the outcome.
.balign 16
handlers:
.set number, 0
.rept 32
  .balign 16
  .byte 0xb8                    # mov eax
  .long number
  jmp record
  .set number, number + 1
.endr

.balign 8
gdt:
  .quad 0, 0x00cf9b000000ffff, 0x00cf93000000ffff, 0x00af9b000000ffff
gdt_register:
  .word 31
  .long ROM + gdt - start
idt_register:
  .word 511
  .quad IDT

.org 0xfff0                     # the reset vector
  .byte 0xea
  .word 0, ROM >> 4
.org 0x10000
