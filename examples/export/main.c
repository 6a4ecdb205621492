/* Calls a Python function without Python:
 *
 *   pydsl build model.py:softmax --args 'f32[?,?]' -o softmax
 *   gcc main.c softmax.o -lm -o main && ./main
 */

#include <stdio.h>

#include "softmax.h"

int main(void) {
    float scores[] = {1, 2, 3, 4, 0.5, -1, 0, 8};
    pydsl_f32_2d x = pydsl_f32_2d_of(scores, 2, 4), y;
    pydsl_error error;

    if (softmax(&x, &y, &error) != PYDSL_OK) {
        fprintf(stderr, "%s: %s\n", error.type, error.message);
        return 1;
    }
    for (int64_t i = 0; i < y.shape[0]; i++)
        for (int64_t j = 0; j < y.shape[1]; j++)
            printf("%.5f%c", y.data[i * y.strides[0] + j * y.strides[1]],
                   j + 1 < y.shape[1] ? ' ' : '\n');
    softmax_free(y.owner);
    return 0;
}
