/* Runs the export with the prefix "sensor" over steps.bin, whose rows are the inputs and the time.
 * Each row of results.bin is the estimate and the state. */
#include <stdio.h>

#include "sensor.h"

static sensor_state state;

int main(void)
{
    FILE *steps = fopen("steps.bin", "rb"), *results = fopen("results.bin", "wb");
    double row[SENSOR_INPUTS + 1];

    if (!steps || !results) return 1;
    while (fread(row, sizeof row, 1, steps) == 1) {
        const double estimate = sensor_step(&state, row, row[SENSOR_INPUTS]);
        fwrite(&estimate, sizeof estimate, 1, results);
        fwrite(&state, sizeof state, 1, results);
    }
    return fclose(steps) || fclose(results);
}
