"""Light transport: cast, trace, branch and shade, and the integrators that share that loop."""
