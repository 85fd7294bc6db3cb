//go:build !purego

#include "textflag.h"

// EIGHT stores the floats of eight columns, given their words in ACROSS and the row's word in Y4.
#define EIGHT(ACROSS, OFFSET) \
	VPAND    ACROSS, Y4, Y5 \
	VPCMPEQD Y6, Y5, Y5     \
	VPANDN   Y7, Y5, Y5     \
	VMOVDQU  Y5, OFFSET(DI)

// func expandPlane(floats []float32, down, across *[32]uint32, side int)
TEXT ·expandPlane(SB), NOSPLIT, $0-48
	MOVQ floats_base+0(FP), DI
	MOVQ down+24(FP), SI
	MOVQ across+32(FP), DX
	MOVQ side+40(FP), CX

	VMOVDQU      (DX), Y0
	VMOVDQU      32(DX), Y1
	VMOVDQU      64(DX), Y2
	VMOVDQU      96(DX), Y3
	VPXOR        Y6, Y6, Y6
	MOVL         $0x3F800000, AX // 1.0
	VMOVD        AX, X7
	VPBROADCASTD X7, Y7
	XORQ         BX, BX

row:
	PREFETCHT0   3072(DI)
	PREFETCHT0   3136(DI)
	VPBROADCASTD (SI)(BX*4), Y4
	EIGHT(Y0, 0)
	CMPQ         CX, $8
	JLE          next
	EIGHT(Y1, 32)
	CMPQ         CX, $16
	JLE          next
	EIGHT(Y2, 64)
	CMPQ         CX, $24
	JLE          next
	EIGHT(Y3, 96)

next:
	LEAQ (DI)(CX*4), DI
	INCQ BX
	CMPQ BX, CX
	JLT  row
	VZEROUPPER
	RET

// func prefetch(data []byte)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVQ data_base+0(FP), SI
	MOVQ data_len+8(FP), CX

line:
	PREFETCHT0 (SI)
	ADDQ       $64, SI
	SUBQ       $64, CX
	JGT        line
	RET
