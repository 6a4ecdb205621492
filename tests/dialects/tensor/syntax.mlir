func.func @creation(%n: index, %x: f32, %t: tensor<2x?xf32>, %v: vector<2xi8>) {
  %e = tensor.empty(%n) : tensor<2x?xf32, "encoded">
  %s = tensor.splat %x[%n] : tensor<?x3xf32>
  %of_vectors = tensor.splat %v : tensor<3xvector<2xi8>>
  %f = tensor.from_elements %x, %x : tensor<1x2xf32>
  %none = tensor.from_elements : tensor<0xindex>
  %g = tensor.generate %n {
  ^bb0(%i: index, %j: index):
    tensor.yield %i : index
  } {note} : tensor<?x2xindex>
  %fixed = tensor.generate {
    tensor.yield %x : f32
  } : tensor<f32>
  %p = tensor.pad %t nofold low[1, %n] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<2x?xf32> to tensor<3x?xf32>
  %c = tensor.concat dim(0) %t, %t : (tensor<2x?xf32>, tensor<2x?xf32>) -> tensor<4x7xf32>
  return
}

func.func @access(%t: tensor<4x5x6xf32>, %i: index, %rows: tensor<3x2xi32>) {
  %x = tensor.extract %t[%i, %i, %i] : tensor<4x5x6xf32>
  %u = tensor.insert %x into %t[%i, %i, %i] : tensor<4x5x6xf32>
  %s = tensor.extract_slice %t[%i, 0, 1][1, %i, 2][1, 1, 3] : tensor<4x5x6xf32> to tensor<?x2xf32>
  %w = tensor.insert_slice %s into %u[0, 0, 0][%i, 1, 2][1, %i, 1] : tensor<?x2xf32> into tensor<4x5x6xf32>
  %g = tensor.gather %t[%rows] gather_dims([0, 2]) : (tensor<4x5x6xf32>, tensor<3x2xi32>) -> tensor<3x1x5x1xf32>
  %h = tensor.gather %t[%rows] gather_dims([0, 2]) unique : (tensor<4x5x6xf32>, tensor<3x2xi32>) -> tensor<3x5xf32>
  %k = tensor.scatter %h into %t[%rows] scatter_dims([0, 2]) unique : (tensor<3x5xf32>, tensor<4x5x6xf32>, tensor<3x2xi32>) -> tensor<4x5x6xf32>
  %r = scf.forall (%j) in (4) shared_outs(%o = %t) -> tensor<4x5x6xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %s into %o[%j, 0, 0][1, %i, 2][1, 1, 1] : tensor<?x2xf32> into tensor<4x5x6xf32>
    }
  }
  return
}

func.func @shapes(%t: tensor<?x6xf32>, %i: index, %shape: tensor<?xindex>, %one: tensor<1x1xi8>) {
  %any = tensor.cast %t : tensor<?x6xf32> to tensor<*xf32>
  %bits = tensor.bitcast %any : tensor<*xf32> to tensor<*xui32>
  %d = tensor.dim %any, %i : tensor<*xf32>
  %n = tensor.rank %any : tensor<*xf32>
  %e = tensor.expand_shape %t [[0, 1], [2, 3]] output_shape [%i, %i, 2, 3] : tensor<?x6xf32> into tensor<?x?x2x3xf32>
  %loose = tensor.expand_shape %t [[0], [1, 2]] output_shape [%i, %i, 3] : tensor<?x6xf32> into tensor<?x2x3xf32>
  %c = tensor.collapse_shape %one [] : tensor<1x1xi8> into tensor<i8>
  %r = tensor.reshape %t(%shape) : (tensor<?x6xf32>, tensor<?xindex>) -> tensor<*xf32>
  return
}
