/* What a Cortex-M4 needs before newlib's start-up: a vector table, and the FPU switched on. */
#include <stdint.h>
#include <stdlib.h>

#define STACK_TOP 0x20400000u
#define CPACR (*(volatile uint32_t *)0xE000ED88u)

extern void _start(void);

static void reset(void)
{
    CPACR |= 0xFu << 20;
    __asm__ volatile("dsb\n\tisb");
    _start();
}

static void fault(void)
{
    _Exit(99);
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {STACK_TOP, reset, fault, fault};
