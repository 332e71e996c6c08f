// The floating-point type of contributions: float64 where the device has it.
#ifndef SHADERS_PREDICT_REALS_GLSL
#define SHADERS_PREDICT_REALS_GLSL

#ifdef FLOAT64
#define real double
#define real4 dvec4
ARRAY(Reals, real, 8);
#else
#define real float
#define real4 vec4
ARRAY(Reals, real, 4);
#endif
CONST_ARRAY(ConstReal4s, real4, 16);

#endif
